# The log's records in words, by their type, or by their type and event or result.
# {key} is a key of the record. A part in [brackets] is left out unless the record has its keys.

held-back: Held back {quarantined}
held-change apply: "{by} applied the held change to {path}"
held-change discard: "{by} discarded the held change to {path}[: {reason}]"
held-change fail: "The held change to {path} could not be settled[: {reason}]"
approval: "{by} approved {of}[, until {expires}]"
rejection: "The ask {of} was turned down[ by {by}][: {reason}]"
connection-ask: A command asked to connect to {destination}
allowance add: "{by} allowed {kind} {value}[ for {login}][ in {workspace}]"
allowance remove: "{by} took back {kind} {value}[ in {workspace}]"
undo: "Undid {undoes}[, only at {paths}]"

credential: Sent the real {variables} to {host}:{port}[ in a {method} request]
signature: The ssh agent signed with {fingerprint}[ for {purpose}]
refusal: "Refused a call[ of {tool}][ from {client}] that could not be judged: {error}"

session start: Session {session} started
session end: "Session {session} ended[: {reason}]"
session jobs-ended: The background jobs[ of {of}] ended[, and held back {quarantined}]
session quarantine: Held back {quarantined} from a background job[ of {of}]
recording-started: Began to record a terminal[ in session {session}]
recording: Sealed the recording {of}, of {bytes} bytes
rerun: Ran {commands} of the commands of session {session} again

archive: "{by} archived the {records} records of {day}"
clean: "{by} removed what was kept[ for {workspace}], {bytes} bytes"
export-rejection: "{receiver} rejected {rejected} of records {first} to {last}: {reason}"
torn: A writer died and left {bytes} bytes that are no record
head-lost: The signed head was lost, and a new chain began

gate: The gate judged the change {change}[, from {base} to {head}]
gate-mark: "The change {change} was marked: {reason}"
gate-signature: "{signer} signed the change {change}"
gate-shadow-start: The shadow period of the change {change} began
gate-shadow-end true: The change {change} passed its shadow period
gate-shadow-end false: "The change {change} failed its shadow period[: {reason}]"
gate-phase true: "The change {change} passed the {phase} phase[: {note}]"
gate-phase false: "The change {change} failed the {phase} phase[: {note}]"
gate-deploy: The gate let the change {change} be deployed
gate-deploy-refused: The gate refused to deploy the change {change}
gate-deploy-queued: A deployment of {head} was queued for approval
gate-deploy-approved: "{by} approved the deployment {of}"
gate-retire true: The gate let version {major} of {package} be retired
gate-retire false: The gate refused to retire version {major} of {package}
