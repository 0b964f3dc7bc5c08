CREATE EXTERNAL TABLE raw.orders (id BIGINT, customer_id BIGINT, cents BIGINT, status STRING) STORED AS ORC;
CREATE EXTERNAL TABLE raw.customers (id BIGINT, email STRING, country STRING) STORED AS ORC;
CREATE TABLE raw.clicks (customer_id BIGINT, page STRING) STORED AS ORC;
CREATE TABLE raw.traffic (visitors BIGINT) STORED AS ORC;

CREATE TABLE sales.orders (customer_id BIGINT, total DOUBLE) PARTITIONED BY (day STRING) STORED AS ORC;
CREATE TABLE sales.refunds (order_id BIGINT) STORED AS ORC;
