key: acme
name: Acme
base_url: "{{connection.base_url}}"
connection:
  fields: {base_url: {required: true}}
  auth:
    token:
      fields: {token: {secret: true, required: true}}
      headers: {Authorization: "Bearer {{connection.token}}"}
delivery:
  signature: github
  event_id: "{{request.headers['x-delivery']}}"
  handshakes:
    - when: {field: "{{body.challenge}}", op: exists}
      reply: {body: "{{body.challenge}}"}
triggers:
  new_row:
    name: New row
    inputs: &inputs {table: {default: a}}
    poll: &poll
      request: {url: "/rows/{{input.table}}"}
    hook:
      subscribe: &subscribe
        method: POST
        url: /hooks
        json: {url: "{{subscription.url}}", secret: "{{subscription.secret}}"}
      keep: {id: id}
      expires: expires
      renew: {method: POST, url: "/hooks/{{subscription.id}}/renew"}
      unsubscribe: &unsubscribe {method: DELETE, url: "/hooks/{{subscription.id}}"}
      when: {field: "{{event.action}}", op: eq, value: added}
      items: rows
  new_alarm:
    name: New alarm
    hook: {subscribe: *subscribe, keep: {id: id}, expires: expires, unsubscribe: *unsubscribe}
  pinged_row:
    name: Pinged row
    inputs: *inputs
    poll: *poll
    hook: {subscribe: *subscribe, keep: {id: id}, unsubscribe: *unsubscribe, ping: true}
  new_text:
    name: New text
    hook:
      delivery: {signature: github, secret: "{{connection.token}}", reply: {body: <Response/>}}
