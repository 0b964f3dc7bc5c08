-- The metadata that every file under cases/ starts with.
CREATE SCHEMA shop.sales;

CREATE TABLE shop.sales.customers (
    id bigint,
    name varchar(80),
    email varchar,
    country char(2),
    address row(street varchar, city varchar),
    tags array(varchar),
    joined timestamp(3) with time zone
);

CREATE TABLE shop.sales.orders (
    id bigint,
    customer_id bigint,
    status varchar(16),
    total decimal(12, 2),
    placed date,
    options map(varchar, varchar)
);

CREATE TABLE shop.sales.items (
    order_id bigint,
    product varchar(20),
    quantity integer,
    price decimal(10, 2),
    weight double
);

CREATE TABLE shop.sales.revenue (placed date, country char(2), amount decimal(38, 2));

CREATE VIEW shop.sales.paid_orders AS
SELECT id, customer_id, total, placed FROM shop.sales.orders WHERE status = 'paid';

CREATE VIEW shop.sales.spending SECURITY INVOKER AS
SELECT c.id, c.country, sum(o.total) AS spent
FROM shop.sales.customers c JOIN shop.sales.paid_orders o ON o.customer_id = c.id
GROUP BY c.id, c.country;
