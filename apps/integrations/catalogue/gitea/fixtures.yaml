connection: {base_url: "https://git.example/", token: tok-123456}
headers: {Accept: application/json, Authorization: token tok-123456}
input: {owner: acme, repo: shop}
cases:
  - test: connection
    calls:
      - {send: GET https://git.example/api/v1/user, reply: {json: {id: 2, login: ada}}}
    output: [ada, {user_id: 2}]

  - action: create_issue
    input: {title: 404, assignees: ada, due_date: 2027-02-01T10:00:00+01:00}
    calls:
      - send: POST https://git.example/api/v1/repos/acme/shop/issues
        json: {title: "404", assignees: [ada], due_date: "2027-02-01T10:00:00+01:00"}
        reply: {status: 201, json: &issue {id: 311, number: 7, title: Broken}}
    output: *issue

  - action: create_issue
    input: {repo: a/b, title: Broken}
    calls:
      - send: POST https://git.example/api/v1/repos/acme/a%2Fb/issues
        json: {title: Broken}
        reply: {status: 404, json: {message: not found, url: "https://git.example/api/swagger"}}
    setback: "Fail: Gitea answered 404 Not Found: not found"

  - action: update_issue
    input: {number: "7", state: Closed}
    calls:
      - send: PATCH https://git.example/api/v1/repos/acme/shop/issues/7
        json: {state: closed}
        reply: {status: 201, json: *issue}
    output: *issue

  - action: create_comment
    input: {number: 7, body: Fixed.}
    calls:
      - send: POST https://git.example/api/v1/repos/acme/shop/issues/7/comments
        json: {body: Fixed.}
        reply: {status: 201, json: {id: 902}}
    output: {id: 902}

  - action: add_labels
    input: {number: 7, labels: bug}
    calls:
      - send: POST https://git.example/api/v1/repos/acme/shop/issues/7/labels
        json: {labels: [bug]}
        reply: {json: [{id: 1, name: bug}, {id: 2, name: old}]}
    output: {labels: [bug, old]}

  - action: create_pull_request
    input: {title: Fix, head: fix, base: main}
    calls:
      - send: POST https://git.example/api/v1/repos/acme/shop/pulls
        json: {title: Fix, head: fix, base: main}
        reply: {status: 201, json: {id: 40}}
    output: {id: 40}

  - action: get_issue
    input: {number: 8}
    calls:
      - {send: GET https://git.example/api/v1/repos/acme/shop/issues/8, reply: {status: 404}}
    output: {found: false}

  - action: find_issue
    input: {title: "Broken "}
    calls:
      - send: &first GET https://git.example/api/v1/repos/acme/shop/issues?type=issues&state=open&limit=50&page=1
        reply: {json: [{id: 312, title: Broken again}]}
      - send: GET https://git.example/api/v1/repos/acme/shop/issues?type=issues&state=open&limit=50&page=2
        reply: {json: [*issue]}
    output: {<<: *issue, found: true}

  - action: find_or_create_issue
    input: {title: Broken}
    calls:
      - {send: *first, reply: {json: []}}
      - send: POST https://git.example/api/v1/repos/acme/shop/issues
        json: {title: Broken}
        reply: {status: 201, json: *issue}
    output: {<<: *issue, found: false, created: true}

  - poll: new_issue
    calls:
      - send: GET https://git.example/api/v1/repos/acme/shop/issues?type=issues&state=all&limit=50&page=1
        reply: {json: [*issue]}
    output: {events: [*issue], keys: ["311"], next: 2}

  - poll: updated_issue
    calls:
      - send: GET https://git.example/api/v1/repos/acme/shop/issues?type=issues&state=all&limit=50&page=1
        reply: {headers: {date: "Sat, 02 Jan 2027 10:00:00 GMT"}, json: [*issue]}
    output: {events: [*issue], keys: ["311\x1f"], next: 2, cursor: "2027-01-02T09:00:00Z"}

  - poll: new_pull_request
    calls:
      - send: GET https://git.example/api/v1/repos/acme/shop/pulls?state=all&limit=50&page=1
        reply: {json: []}
    output: {events: [], keys: []}

  - poll: updated_pull_request
    calls:
      - send: GET https://git.example/api/v1/repos/acme/shop/pulls?state=all&sort=recentupdate&limit=50&page=1
        reply: {json: [&pull {id: 40, updated_at: "2027-01-02T09:30:00Z"}]}
    output: {events: [*pull], keys: ["40\x1f2027-01-02T09:30:00Z"], next: 2}

  - poll: new_comment
    cursor: "2027-01-02T09:00:00Z"
    calls:
      - send: GET https://git.example/api/v1/repos/acme/shop/issues/comments?since=2027-01-02T09%3A00%3A00Z&limit=50&page=1
        reply:
          json:
            - {id: 3, created_at: "2026-05-01T00:00:00Z"}
            - &comment {id: 902, created_at: "2027-01-02T09:10:00Z"}
    output: {events: [*comment], keys: ["902"], next: 2, cursor: "2027-01-02T09:10:00Z"}

  - subscribe: new_issue
    calls:
      - send: POST https://git.example/api/v1/repos/acme/shop/hooks
        json:
          type: gitea
          active: true
          events: [issues_only]
          config: {url: "https://zapcore.example/hook", secret: hook-secret, content_type: json}
        reply: {status: 201, json: {id: 5}}
      - {send: DELETE https://git.example/api/v1/repos/acme/shop/hooks/5, reply: {status: 404}}
    output: [{url: "https://zapcore.example/hook", secret: hook-secret, id: 5}, null]

  - choices: repos
    calls:
      - send: GET https://git.example/api/v1/user/repos?limit=50&page=1
        reply: {json: [{name: shop, owner: {login: Acme}}, {name: notes, owner: {login: ada}}]}
      - {send: "GET https://git.example/api/v1/user/repos?limit=50&page=2", reply: {json: []}}
    output: [[shop, shop]]
