# A job is one site. All its nodes export the same figures from the ledger, so those go through
# `max by (job)`: they are counted once, and raise one alert. Several sites may share these rules,
# so no expression adds jobs together.
groups:
  - name: hamsift-node
    rules:
      - alert: HamsiftDown
        expr: up{job=~"hamsift.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "hamsift on {{ $labels.instance }} does not answer."
          action: Read the end of its log, run `hamsift check`, and start it again.

      - alert: HamsiftLedgerFailing
        expr: hamsift_ledger_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the ledger. Mail flows, but reports wait."
          action: Find `ledger_failing` in the log, and free the disk or restore the database.

      - alert: HamsiftConsumerDown
        expr: hamsift_amqp_up == 0 and hamsift_amqp_enabled == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no messages from the broker."
          action: Check the broker, its disk and memory alarms, and `amqp.url`.

      - alert: HamsiftOutletFailing
        expr: hamsift_outlet_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot pass mail on, so its senders must wait."
          action: Check the next hop, or the Maildir's disk. The `deferred` lines of the log say why.

      - alert: HamsiftSpoolFailing
        expr: hamsift_spool_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read the spool, so users' reports wait there."
          action: Check that `feedback.spool_dir` is mounted, and that the daemon may read it.

      # `for` is longer than the range, so that one short hiccup stays quiet.
      - alert: HamsiftDeferring
        expr: increase(hamsift_deferrals_total[15m]) > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps deferring: {{ $labels.reason }}."
          action: Find `deferred` in the log, and mend its cause. Senders retry by themselves.

      - alert: HamsiftScoringFailing
        expr: increase(hamsift_failures_total{stage="scoring"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} let mail through unscored."
          action: This is a bug. Report the `scoring_failed` line of the log.

      - alert: HamsiftWorkerDied
        expr: increase(hamsift_worker_restarts_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker on {{ $labels.instance }} died and was replaced."
          action: Find `worker_died` in the log. If it was killed, check the memory limit.

      - alert: HamsiftVerdictsDropped
        expr: increase(hamsift_verdicts_dropped_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lost verdicts, so that mail cannot be reported by its id."
          action: Find `ledger_failing` or `verdict_dropped` in the log, and mend its cause.

      - alert: HamsiftLogLinesDropped
        expr: increase(hamsift_log_lines_dropped_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} dropped lines of its log."
          action: Whatever reads its standard error is stuck or too slow. Restart or mend that.

      # `for` lets the short doubt after a restart pass unremarked.
      - alert: HamsiftClockDoubted
        expr: hamsift_clock_doubted > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The clock on {{ $labels.instance }} has jumped, so nothing expires by age."
          action: Put the clock right. If it is right, and the site was off, this ends by itself.

      - alert: HamsiftDeadLetters
        expr: increase(hamsift_dead_letters_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not handle some of the {{ $labels.queue }} queue."
          action: Read the reason on each message in the dead queue, and mend its publisher.

  - name: hamsift-site
    rules:
      - alert: HamsiftModelNotReady
        expr: max by (job) (hamsift_model_ready) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The model has too few lessons, so every verdict is unsure.
          action: Import recent mail with `hamsift train --spam PATH --ham PATH`.

      - alert: HamsiftNextStep
        expr: max by (job, step) (hamsift_next_step{step!="none"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: |-
            {{- if eq $labels.step "teach" }}Too little ham and spam have been learned: import some.
            {{- else if eq $labels.step "teach_ham" }}Too little ham has been learned: route outgoing mail, or import some.
            {{- else if eq $labels.step "teach_spam" }}Too little spam has been learned: have it reported, or import some.
            {{- else if eq $labels.step "stop_losing_ham" }}Too much ham may be junked: import more of the kind that is lost.
            {{- else if eq $labels.step "connect_reports" }}Messages flow, but no reports arrive: connect them.
            {{- else if eq $labels.step "teach_varied_ham" }}Ham has come from few domains, so little is junked: import a whole inbox.
            {{- else if eq $labels.step "teach_new_spam" }}Recall has fallen: report or label the new spam.
            {{- else if eq $labels.step "catch_more_spam" }}Recall is low: have misses reported, or import recent spam.
            {{- else if eq $labels.step "name_server" }}Sender checks are not used: set `model.authserv_id`.
            {{- end }}
          action: Run `hamsift stats`, or open the overview, for the commands.

      - alert: HamsiftCampaignUncaught
        expr: max by (job) (hamsift_campaign_uncaught_messages) >= 100
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} copies of one campaign were not junked in the last hour."
          action: Find it with `hamsift campaigns --since 1h`, and label it as spam or as ham.

      # Against the last day's busy quarter-hours, so that a morning is no surge. A site needs an
      # hour of history.
      - alert: HamsiftVolumeSurge
        expr: |
          sum by (job) (increase(hamsift_messages_total[15m])) >= 500
          and sum by (job) (increase(hamsift_messages_total[15m])) > 3 * quantile_over_time(
            0.9, sum by (job) (increase(hamsift_messages_total[15m]))[1d:15m] offset 30m)
          and sum by (job) (hamsift_messages_total offset 1h)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Far more messages are arriving than in the last day's busy hours."
          action: See whether one text is behind it, with `hamsift campaigns --since 1h`.

      # In these two the number must double too, since shares rise at night, when there is no ham.
      - alert: HamsiftJunkSurge
        expr: |
          (
              sum by (job) (rate(hamsift_junk_messages_total[15m]))
            / sum by (job) (rate(hamsift_messages_total[15m]))
          ) > (
              sum by (job) (rate(hamsift_junk_messages_total[1d] offset 15m))
            / sum by (job) (rate(hamsift_messages_total[1d] offset 15m))
          ) + 0.25
          and sum by (job) (rate(hamsift_junk_messages_total[15m]))
            > 2 * avg_over_time(
              sum by (job) (rate(hamsift_junk_messages_total[15m]))[1d:15m] offset 30m)
          and sum by (job) (increase(hamsift_junk_messages_total[15m])) >= 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the latest messages are junk, far more than usual."
          action: Check on the Campaigns page that it is spam. If not, undo the latest lessons.

      - alert: HamsiftUnsureSurge
        expr: |
          (
              sum by (job) (rate(hamsift_messages_total{label="unsure"}[15m]))
            / sum by (job) (rate(hamsift_messages_total[15m]))
          ) > (
              sum by (job) (rate(hamsift_messages_total{label="unsure"}[1d] offset 15m))
            / sum by (job) (rate(hamsift_messages_total[1d] offset 15m))
          ) + 0.15
          and sum by (job) (rate(hamsift_messages_total{label="unsure"}[15m]))
            > 2 * avg_over_time(
              sum by (job) (rate(hamsift_messages_total{label="unsure"}[15m]))[1d:15m] offset 30m)
          and sum by (job) (increase(hamsift_messages_total{label="unsure"}[15m])) >= 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the latest messages are unsure, far more than usual."
          action: Label the largest campaigns, and answer the review queue.

      # The alerts on recall and precision fire only if even the top of the estimate's interval is
      # bad. Under 100 messages, one mistake is mere noise.
      - alert: HamsiftRecallFalling
        expr: |
          max by (job) (hamsift_estimated_interval{measure="recall", window="24h", bound="upper"})
            < max by (job) (hamsift_recall{window="30d", basis="estimated"}) - 0.05
          and sum by (job) (max by (job, outcome) (hamsift_confusion_messages{
            window="24h", basis="estimated", outcome=~"true_positive|false_negative"})) >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A day's recall is {{ $value | humanizePercentage }} at best, well under the month's."
          action: Report or import the new spam, and check Lessons for a bad reporter.

      - alert: HamsiftRecallLow
        expr: |
          max by (job) (hamsift_estimated_interval{measure="recall", window="7d", bound="upper"}) < 0.9
          and sum by (job) (max by (job, outcome) (hamsift_confusion_messages{
            window="7d", basis="estimated", outcome=~"true_positive|false_negative"})) >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A week's recall is {{ $value | humanizePercentage }} at best."
          action: Import recent spam. If you can bear to lose more ham, raise `thresholds.ham_loss`.

      # The budget is NaN under a fixed threshold, and then nothing exceeds it. Once the alert fires
      # it holds until the loss is near the budget, so that a wavering estimate cannot make it flap.
      - alert: HamsiftHamLossOverBudget
        expr: |
          max by (job) (hamsift_ham_loss{window="7d", basis="estimated"})
            > 2 * max by (job) (hamsift_ham_loss_budget)
          and (
            max by (job) (hamsift_confusion_messages{
              window="7d", basis="estimated", outcome="false_positive"}) >= 3
            or max by (job) (hamsift_estimated_interval{measure="ham_loss", window="7d", bound="lower"})
              > max by (job) (hamsift_ham_loss_budget)
          )
          or max by (job) (hamsift_ham_loss{window="7d", basis="estimated"})
            > 1.25 * max by (job) (hamsift_ham_loss_budget)
          and max by (job) (ALERTS{alertname="HamsiftHamLossOverBudget", alertstate="firing"})
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "About {{ $value | humanizePercentage }} of a week's ham was junked, which is over the budget."
          action: Look through the junked mail, and import ham of the kind that is lost.

      - alert: HamsiftPrecisionFalling
        expr: |
          max by (job) (hamsift_estimated_interval{measure="precision", window="24h", bound="upper"})
            < max by (job) (hamsift_precision{window="30d", basis="estimated"}) - 0.02
          and sum by (job) (max by (job, outcome) (hamsift_confusion_messages{
            window="24h", basis="estimated", outcome=~"true_positive|false_positive"})) >= 100
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "A day's precision is {{ $value | humanizePercentage }} at best: good mail is being junked."
          action: Correct the wrong verdicts on the web page, and undo any bad reporter's lessons.

      - alert: HamsiftPrecisionLow
        expr: |
          max by (job) (hamsift_estimated_interval{measure="precision", window="7d", bound="upper"}) < 0.98
          and sum by (job) (max by (job, outcome) (hamsift_confusion_messages{
            window="7d", basis="estimated", outcome=~"true_positive|false_positive"})) >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A week's precision is {{ $value | humanizePercentage }} at best."
          action: Import recent ham, or lower `thresholds.ham_loss`.

      # Four days outlast a long weekend. A site that never had reports, or has little mail, is spared.
      - alert: HamsiftFeedbackStopped
        expr: |
          max by (job) (increase(hamsift_reports_total{
            source!~"import|review|silence|campaign|reply|trap|mailbox", outcome!="refused"}[4d])) == 0
          and max by (job) (hamsift_reports_total{
            source!~"import|review|silence|campaign|reply|trap|mailbox", outcome!="refused"} offset 4d) > 0
          and sum by (job) (increase(hamsift_messages_total[4d])) >= 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No user's report was accepted for four days, so the figures flatter the filter.
          action: Send a test report the way users do, and read its `report` line in the log.

      # Reviews are optional, so a site that answered none in a month is spared.
      - alert: HamsiftReviewsUnanswered
        expr: |
          max by (job) (hamsift_audit_response_rate{window="7d"}) < 0.25
          and max by (job) (hamsift_reviews_pending) >= 50
          and max by (job) (hamsift_audit_sample_size{window="30d"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the week's reviews were answered."
          action: Answer the review queue on the web page, or lower `audit.daily_budget`.
