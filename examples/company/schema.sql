-- A retailer's tables. Pass this file to --metadata.
USE lake.sales;

CREATE TABLE customers (
    id bigint,
    name varchar,
    email varchar,
    tax_id varchar,
    region varchar
);

CREATE TABLE orders (
    id bigint,
    customer_id bigint,
    region varchar,
    total decimal(12, 2),
    day date
) WITH (partitioned_by = ARRAY['day']);

-- It runs with its owner's rights, so its readers need none on the table.
CREATE VIEW newsletter SECURITY DEFINER AS
SELECT name, email AS address FROM customers;

-- It runs with its reader's rights, so their filters and masks apply.
CREATE VIEW spending SECURITY INVOKER AS
SELECT c.name, o.day, sum(o.total) AS spent
FROM customers c JOIN orders o ON o.customer_id = c.id
GROUP BY c.id, c.name, o.day;
