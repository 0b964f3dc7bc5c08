CREATE OR REPLACE VIEW marts.audience AS
SELECT lower(email) AS address
FROM sales.customers
WHERE visits > 3;
