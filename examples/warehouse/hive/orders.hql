LOAD DATA INPATH 's3://landing/orders/${hivevar:day}' OVERWRITE INTO TABLE raw.orders;

CREATE TEMPORARY TABLE tmp AS
SELECT id, customer_id, status,
       cents / 100 AS total
FROM raw.orders;

FROM tmp
INSERT OVERWRITE TABLE sales.orders PARTITION (day = '${hivevar:day}')
  SELECT customer_id, total
  WHERE status = 'paid'
INSERT INTO TABLE sales.refunds
  SELECT id
  WHERE total < 0;
