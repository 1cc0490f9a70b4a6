/** A call without an answer. Its message is written for people. */
export class Failure extends Error {
  /**
   * @param {"offline" | "token" | "absent" | "refused"} kind
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}
