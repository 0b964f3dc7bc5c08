-- The tables of a small shop. Pass this file to --metadata.
USE shop.sales;

CREATE TABLE customers (
    id bigint,
    name varchar(80),
    email varchar,
    country char(2)
);

CREATE TABLE orders (
    id bigint,
    customer_id bigint,
    status varchar(16),
    total decimal(12, 2),
    placed date
);

CREATE VIEW paid_orders AS
SELECT id, customer_id, total, placed FROM orders WHERE status = 'paid';
