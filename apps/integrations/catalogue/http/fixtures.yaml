connection: {base_url: "https://crm.example/v1", auth: header, header: X-Api-Key, token: key-123456}
cases:
  - action: request
    input: {method: post, url: /contacts?a=1, query: {tag: [x, y z]}, json: {id: 7}}
    calls:
      - send: POST https://crm.example/v1/contacts?a=1&tag=x&tag=y%20z
        headers: {X-Api-Key: key-123456, Idempotency-Key: step-key}
        json: {id: 7}
        reply: {status: 201, json: {ok: true}}
    output: {status: 201, headers: {content-type: application/json}, body: {ok: true}}

  - action: request
    input: {url: "https://other.example/"}
    calls:
      - send: GET https://other.example/
        headers: {Idempotency-Key: step-key}
        reply: {status: 422, body: "No such\nthing."}
    setback: "Fail: https://other.example answered 422 Unprocessable Content: No such thing."

  - poll: poll
    input: {url: /orders, items: data, id: ref}
    calls:
      - send: GET https://crm.example/v1/orders
        headers: {X-Api-Key: key-123456}
        reply:
          headers: {link: '<?page=9>; rel="last", <?page=2>; rel="next"'}
          json: {data: &orders [{ref: 2}, {ref: a}, {ref: null}]}
    output: {events: *orders, keys: ["2", a, null], next: "https://crm.example/v1/orders?page=2"}
