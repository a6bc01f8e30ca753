key: zapcore
name: zapcore
description: Alerts on this account's own notifications, lets one Zap call another, and sends events to runs that wait.

triggers:
  notification:
    name: New notification
    description: Fires for a failed run, a paused Zap, a broken connection or any other notice.
    engine: true
    inputs:
      kinds:
        type: list
        help: By default, every kind.
        choices:
          - run_failed
          - zap_paused
          - zap_turned_off
          - connection_broken
          - poll_failed
          - subscription_failing
          - events_missed
          - hooks_collapsed
          - outcome_unknown
          - approval_needed
          - runs_delayed
          - runs_held
          - run_surge
          - zap_silent
          - quota_reached
          - upkeep_failed
          - left_at_app
          - hooks_known
          - mail_refused
          - app_approved
          - app_rolled_back
          - app_suspended
        choice_labels:
          - A run failed
          - A Zap was paused for a loop, for its polls or by support staff
          - A disconnect or a member's removal turned a Zap off
          - An app refused a connection's credentials
          - Items have no id, a trigger is gone, or the polls behind a hook keep failing
          - Five renewals of a hook failed in a row
          - A trigger may have missed events
          - An app sent under a tenth of its usual hooks in an hour
          - Runs are held for an unknown outcome
          - Runs wait at an approval that no step announced
          - A step has not got through for five minutes, or has waited an hour for a rate limit
          - Runs are held past a flood threshold
          - A Zap is far busier than ever, or never rests
          - A Zap has not run for longer than expected
          - Runs are held because the month's tasks are used
          - Periodic work, such as a schedule's tick or archiving, met a fault
          - A webhook or a grant must be removed by hand
          - A member who could see hook URLs was removed, or made a viewer
          - A member's password reset link could not be mailed
          - An app of yours was approved
          - An app of yours was rolled back
          - An app of yours was suspended
    outputs:
      kind: {}
      title: {}
      body: {}
      link: {}
      workflow_id: {}
      execution_id: {}
      created_at: {type: datetime}
    sample:
      kind: run_failed
      title: A run of "Large orders" failed
      body: The app answered 422.
      link: ""
      workflow_id: 6f1c2a9e-3b7d-4c58-9a10-52e8d4b7c3f1
      execution_id: 019cad21-8f00-7b3e-a4d2-7c1e9f05b6a8
      created_at: "2026-03-02T06:00:00+00:00"

  called:
    name: Called by another Zap
    description: Fires only when another Zap calls this one. The trigger is that step's `input`.
    engine: true
    sample: {email: ada@example.com}

  manual:
    name: Started by hand
    description: Fires only by Run now in the console, `zapcore run` or the API, with the data given there.
    engine: true
    sample: {email: ada@example.com}

actions:
  call:
    name: Call another Zap
    description: >-
      Starts a run of another Zap in this account, and can wait for its result. It then also gives `result`, the output
      of that Zap's last step, with `steps` and `status`, which is `filtered` if a filter stopped it.
    engine: true
    billed: false
    inputs:
      zap: {required: true, help: The other Zap's key or id. It must be on.}
      input: {type: any, escape: time, help: What the other Zap sees as `trigger`.}
      wait: {type: boolean, default: true, help: "If true, this step fails when that run fails or is cancelled."}
    outputs:
      execution_id: {}
    sample: {execution_id: 019cad21-8f00-7b3e-a4d2-7c1e9f05b6a8}

  signal:
    name: Send an event
    description: Wakes every run of this account that waits for the key. If none does, the event is kept for 7 days, for the first that comes.
    engine: true
    billed: false
    inputs:
      key: {required: true, escape: key, help: "The `event` of a `wait` step. Up to 250 characters, and capitals count."}
      data: {type: any, escape: time, help: What that step gives as its `data`.}
    outputs:
      woken: {type: integer, help: How many waits it ended.}
      kept: {type: boolean}
    sample: {woken: 1, kept: false}
