sources:
  - name: sales
    database: hive
    tables:
      - name: orders
      - name: customers
