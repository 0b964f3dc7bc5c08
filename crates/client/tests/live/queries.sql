CREATE TABLE red (i integer, n bigint, d double, s varchar(2), day date, moment timestamp(3), price decimal(3, 1), ratio real);
INSERT INTO red VALUES
    (0, 1, 0E0, 'a', DATE '2023-12-31', TIMESTAMP '2023-12-31 23:59:59.999', 0.5, REAL '0'),
    (1, 1, 1E0, 'a', DATE '2024-01-01', TIMESTAMP '2024-01-01 00:00:00.000', 1.0, REAL '1.5'),
    (1, 1, 1E0, 'a', DATE '2024-01-01', TIMESTAMP '2024-01-01 12:00:00.000', 1.5, REAL '1'),
    (1, NULL, nan(), 'b', DATE '2024-01-02', TIMESTAMP '2024-01-01 12:00:00.001', 2.0, REAL 'NaN'),
    (2, 0, 1.5E0, NULL, DATE '2024-01-31', TIMESTAMP '2024-01-02 00:00:00.000', 2.4, NULL),
    (3, 2, NULL, 'ab', DATE '2024-02-01', NULL, -0.5, REAL '2'),
    (NULL, 3, 2E0, 'b', NULL, TIMESTAMP '2024-01-31 23:59:59.999', NULL, REAL 'Infinity'),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE green AS
    SELECT CAST(n AS integer) AS i, CAST(3 - i AS bigint) AS n, d, s, day, moment, price, ratio FROM red WHERE price < 2.2
    UNION ALL SELECT 2, 2, infinity(), '', day, moment, price, ratio FROM red WHERE i = 2;
CREATE TABLE blue AS
    SELECT i, n, d, s, day, moment, price, ratio FROM red WHERE i + n IS NOT NULL AND price <> 1.5;
CREATE TABLE blank (LIKE red)
