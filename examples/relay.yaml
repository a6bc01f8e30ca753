# Forwards each request's exact bytes and the chosen headers, and keeps trying for about ten hours.
#
#   zapcore vars relay_url=https://internal.example/github
#   zapcore apply examples/relay.yaml
name: Relay
key: relay
trigger:
  app: webhook
  event: catch
  input:
    parse: false                # any bytes are taken, and a JSON array stays one run
    dedupe_key: "{{request.headers['x-github-delivery']}}"
steps:
  - id: forward
    app: http
    action: request
    input:
      method: "{{request.method}}"
      url: "{{vars.relay_url}}"
      headers:                  # one that the sender left out is left out here too
        Content-Type: "{{request.headers['content-type']}}"
        X-GitHub-Event: "{{request.headers['x-github-event']}}"
        X-GitHub-Delivery: "{{request.headers['x-github-delivery']}}"
        X-Hub-Signature-256: "{{request.headers['x-hub-signature-256']}}"
      body: "{{request.raw}}"
    retry: {uncertain: retry}   # the receiver can drop a repeat by its X-GitHub-Delivery
