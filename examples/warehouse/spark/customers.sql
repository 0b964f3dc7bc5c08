CREATE OR REPLACE TEMPORARY VIEW tmp AS
SELECT customer_id, count(page) AS visits
FROM spark_catalog.raw.clicks
GROUP BY customer_id;

CREATE TABLE customers_new USING parquet AS
SELECT c.*,
       coalesce(t.visits, 0) AS visits
FROM raw.customers c
LEFT JOIN tmp t ON t.customer_id = c.id;

ALTER TABLE customers RENAME TO customers_old;
ALTER TABLE customers_new RENAME TO customers;
DROP TABLE customers_old;
