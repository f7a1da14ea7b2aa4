export { Failure } from './base/failure.js';
