version: 2
sources:
  - name: tiny
    database: tpch
    tables:
      - name: nation
models:
  - name: nations
    columns:
      - name: nationkey
        data_tests: [unique, not_null]
