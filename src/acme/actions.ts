/** What a request can be for, under the names that cert-manager's metrics have, and the method of each. */
export const actionMethods = {
  discover: "GET",
  new_nonce: "HEAD",
  get_registration: "POST",
  register_account: "POST",
  update_registration: "POST",
  authorize_order: "POST",
  get_order: "POST",
  get_authorization: "POST",
  accept_challenge: "POST",
  create_order_cert: "POST",
  fetch_cert: "POST",
  revoke_cert: "POST",
  get_renewal_info: "GET",
} as const;

export type AcmeAction = keyof typeof actionMethods;

/**
 * Called when a request begins. The function that it returns is called with the HTTP status, or with nothing if no
 * answer came.
 */
export type RequestObserver = (action: AcmeAction) => (status: number | undefined) => void;
