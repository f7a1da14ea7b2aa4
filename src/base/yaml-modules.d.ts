/** The bundler turns the data files in rules/ into modules. */
declare module '*.yaml' {
  const data: unknown;
  export default data;
}
