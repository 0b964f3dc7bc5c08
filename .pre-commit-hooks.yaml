- id: plansight-check
  name: plansight check
  description: Report each statement that Trino would refuse, or a policy would deny.
  entry: plansight check
  language: system
  files: (?i)\.(sql|hql)$
  require_serial: true

- id: plansight-fmt
  name: plansight fmt
  description: Lay out Trino SQL, keeping its comments.
  entry: plansight fmt --write
  language: system
  files: (?i)\.sql$
  require_serial: true
