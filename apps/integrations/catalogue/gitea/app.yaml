key: gitea
name: Gitea
description: Issues, pull requests and comments on your own Gitea server.
setup: |
  For a token, open Settings, Applications in Gitea. For OAuth, create an OAuth2 application on the
  same page, and set `ZAPCORE_APP_GITEA_CLIENT_ORIGIN` to that server.
tested: A real Gitea server.
base_url: "{{connection.base_url}}/api/v1"
headers: {Accept: application/json}
error: "{{reply.body.message}}"

connection:
  fields:
    base_url: {type: url, required: true, label: Server URL, help: "Such as https://git.example.com."}
  auth:
    token:
      label: Access token
      fields:
        token:
          secret: true
          required: true
          help: It needs the scopes read:user, write:issue and write:repository.
      headers: {Authorization: "token {{connection.token}}"}
    oauth2:
      label: OAuth 2
      oauth2:
        authorize_url: "{{connection.base_url}}/login/oauth/authorize"
        token_url: "{{connection.base_url}}/login/oauth/access_token"
        revoked_errors: [invalid_grant, unauthorized_client]
  test: {url: /user}
  label: "{{reply.body.login}}"
  keep: {user_id: id}
  user: "{{connection.user_id}}"

limits:
  # Gitea enforces no limit of its own. These spare a small server.
  server: {rate: 200/s, scope: app}
  calls: {rate: 50/s}
  writes: {rate: 50/s, endpoint: true}

delivery:
  signature: github
  event_id: "{{request.headers.x-gitea-delivery}}"

choices:
  owners:
    request: {url: /user/repos, query: {limit: 50}, paginate: &pages {by: page, param: page}}
    value: "{{item.owner.login}}"
    label: "{{item.owner.login}}"
  repos:
    needs: [owner]
    request: {url: /user/repos, query: {limit: 50}, paginate: *pages}
    when: {field: "{{item.owner.login | lower}}", op: eq, value: "{{input.owner | lower}}"}
    value: "{{item.name}}"
  labels:
    needs: [owner, repo]
    request:
      url: /repos/{{input.owner}}/{{input.repo}}/labels
      query: {limit: 50}
      paginate: *pages
    value: "{{item.name}}"

triggers:
  new_issue:
    name: New issue
    inputs: &repository
      owner: {required: true, choices_from: owners, help: The user or organisation.}
      repo: {required: true, choices_from: repos, label: Repository}
    poll:
      order: newest_first
      request:
        url: /repos/{{input.owner}}/{{input.repo}}/issues
        query: {type: issues, state: all, limit: 50}
        paginate: *pages
    hook: &hook
      subscribe: &subscribe
        method: POST
        url: /repos/{{input.owner}}/{{input.repo}}/hooks
        json: &subscription
          type: gitea
          active: true
          events: [issues_only]
          config: {url: "{{subscription.url}}", secret: "{{subscription.secret}}", content_type: json}
      keep: {id: id}
      unsubscribe:
        method: DELETE
        url: /repos/{{input.owner}}/{{input.repo}}/hooks/{{subscription.id}}
      when: {field: "{{event.action}}", op: eq, value: opened}
      items: issue
    outputs: &issue_fields
      id: {type: integer}
      number: {type: integer}
      title: {}
      body: {}
      state: {}
      html_url: {type: url}
      user.login: {label: Author}
      created_at: {type: datetime}
    sample: &issue
      id: 311
      number: 7
      title: The export has no header row
      body: Seen in version 2.4.
      state: open
      html_url: https://git.example.com/acme/shop/issues/7
      user: {id: 2, login: ada}
      created_at: "2027-01-02T09:00:00Z"

  updated_issue:
    name: New or updated issue
    inputs: *repository
    poll:
      request:
        url: /repos/{{input.owner}}/{{input.repo}}/issues
        query: {type: issues, state: all, since: "{{cursor}}", limit: 50}
        paginate: *pages
      version: updated_at
      order: unordered
      # By the server's own clock, with an overlap for edits made while the pages were read.
      sync: {next: '{{reply.headers.date | shift_date("-1h")}}'}
    outputs: *issue_fields
    sample: {<<: *issue, updated_at: "2027-01-02T09:30:00Z"}

  new_pull_request:
    name: New pull request
    inputs: *repository
    poll:
      order: newest_first
      request:
        url: /repos/{{input.owner}}/{{input.repo}}/pulls
        query: {state: all, limit: 50}
        paginate: *pages
    hook:
      <<: *hook
      subscribe: {<<: *subscribe, json: {<<: *subscription, events: [pull_request_only]}}
      items: pull_request
    outputs: &pull_request_fields {<<: *issue_fields, head.ref: {}, base.ref: {}}
    sample: &pull_request
      <<: *issue
      title: Add a header row to the export
      html_url: https://git.example.com/acme/shop/pulls/7
      head: {ref: header-row}
      base: {ref: main}

  updated_pull_request:
    name: New or updated pull request
    inputs: *repository
    poll:
      order: last_changed_first
      request:
        url: /repos/{{input.owner}}/{{input.repo}}/pulls
        query: {state: all, sort: recentupdate, limit: 50}
        paginate: *pages
      version: updated_at
    outputs: *pull_request_fields
    sample: {<<: *pull_request, updated_at: "2027-01-02T09:30:00Z"}

  new_comment:
    name: New comment
    description: On any issue or pull request of a repository.
    inputs: *repository
    poll:
      request:
        url: /repos/{{input.owner}}/{{input.repo}}/issues/comments
        query: {since: "{{cursor}}", limit: 50}
        paginate: *pages
      order: oldest_first
      sync:
        next: "{{reply.body[-1].created_at}}"
        # `since` also lists old comments that were edited.
        when: {not: {field: "{{item.created_at}}", op: before, value: "{{cursor}}"}}
    hook:
      <<: *hook
      subscribe:
        <<: *subscribe
        json: {<<: *subscription, events: [issue_comment, pull_request_comment]}
      when: {field: "{{event.action}}", op: eq, value: created}
      items: comment
    outputs: &comment_fields
      id: {type: integer}
      body: {}
      html_url: {type: url}
      user.login: {label: Author}
      created_at: {type: datetime}
    sample: &comment
      id: 902
      body: Fixed in 2.5.
      html_url: https://git.example.com/acme/shop/issues/7#issuecomment-902
      user: {id: 2, login: ada}
      created_at: "2027-01-02T09:10:00Z"

actions:
  create_issue:
    name: Create an issue
    idempotent: false
    inputs: &new_issue
      <<: *repository
      title: {required: true, max_length: 255}
      body: &body
        escape: github
        help: "Markdown. Mapped text is plain and notifies nobody, unless its mapping ends with `| raw`."
      assignees: {type: list, help: User names.}
      due_date: {type: datetime}
    request:
      method: POST
      url: /repos/{{input.owner}}/{{input.repo}}/issues
      costs: {writes: 1}
      json:
        title: "{{input.title}}"
        body: "{{input.body}}"
        assignees: "{{input.assignees}}"
        due_date: "{{input.due_date}}"
    outputs: *issue_fields
    sample: *issue

  update_issue:
    name: Update an issue
    update: {clear: {body: ""}}
    idempotent: true
    inputs:
      <<: &one_issue
        <<: *repository
        number: {type: integer, required: true, help: Of the issue or pull request.}
      title: {max_length: 255, escape: issue_title}
      body: *body
      state: {choices: [open, closed]}
    request:
      method: PATCH
      url: /repos/{{input.owner}}/{{input.repo}}/issues/{{input.number}}
      costs: {writes: 1}
      json: {title: "{{input.title}}", body: "{{input.body}}", state: "{{input.state}}"}
    outputs: *issue_fields
    sample: *issue

  create_comment:
    name: Comment on an issue or pull request
    idempotent: false
    inputs: {<<: *one_issue, body: {<<: *body, required: true}}
    request:
      method: POST
      url: /repos/{{input.owner}}/{{input.repo}}/issues/{{input.number}}/comments
      costs: {writes: 1}
      json: {body: "{{input.body}}"}
    outputs: *comment_fields
    sample: *comment

  add_labels:
    name: Add labels to an issue or pull request
    idempotent: true
    inputs: {<<: *one_issue, labels: {type: list, required: true, choices_from: labels}}
    request:
      method: POST
      url: /repos/{{input.owner}}/{{input.repo}}/issues/{{input.number}}/labels
      costs: {writes: 1}
      json: {labels: "{{input.labels}}"}
    output: {labels: "{{reply.body[*].name}}"}
    outputs: {labels: {type: list, help: All that it now has.}}
    sample: {labels: [bug]}

  create_pull_request:
    name: Create a pull request
    idempotent: false
    inputs:
      <<: *repository
      title: {required: true, max_length: 255, escape: issue_title}
      head: {required: true, help: The branch with the changes.}
      base: {required: true, help: The branch to merge them into.}
      body: *body
    request:
      method: POST
      url: /repos/{{input.owner}}/{{input.repo}}/pulls
      costs: {writes: 1}
      json:
        title: "{{input.title}}"
        head: "{{input.head}}"
        base: "{{input.base}}"
        body: "{{input.body}}"
    outputs: *pull_request_fields
    sample: *pull_request

  get_issue:
    name: Find an issue by its number
    inputs: *one_issue
    request: {url: "/repos/{{input.owner}}/{{input.repo}}/issues/{{input.number}}"}
    find: {not_found: [404]}
    outputs: &found_fields {<<: *issue_fields, found: {type: boolean}}
    sample: &found {<<: *issue, found: true}

  find_issue:
    name: Find an issue by its title
    inputs:
      <<: *repository
      title: {required: true, help: The whole title.}
      state: &state {choices: [open, closed, all], default: open}
    # Gitea's search index lags, so `q` would miss an issue that the run before just created.
    request: &list_issues
      url: /repos/{{input.owner}}/{{input.repo}}/issues
      query: {type: issues, state: "{{input.state}}", limit: 50}
      paginate: *pages
    find: &by_title
      when: {field: "{{item.title | trim}}", op: eq, value: "{{input.title | trim}}"}
    outputs: *found_fields
    sample: *found

  find_or_create_issue:
    name: Find an issue by its title, or create it
    lock: {key: "{{input.repo}} {{input.title}}"}
    idempotent: true
    inputs: {<<: *new_issue, state: *state}
    request: *list_issues
    find: {<<: *by_title, create: create_issue}
    outputs: {<<: *found_fields, created: {type: boolean}}
    sample: {<<: *found, created: false}
