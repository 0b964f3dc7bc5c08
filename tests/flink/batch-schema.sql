-- A library, model-written. No table has statistics.

SET 'execution.runtime-mode' = 'batch';

CREATE TABLE loans (
  loan_id BIGINT,
  book_id BIGINT,
  member_id BIGINT,
  branch STRING,
  days_out INT,
  fine DECIMAL(6, 2),
  lent TIMESTAMP(3),
  WATERMARK FOR lent AS lent - INTERVAL '1' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'file:///data/loans', 'format' = 'json');

CREATE TABLE books (
  book_id BIGINT,
  title STRING,
  genre STRING,
  pages INT,
  subjects ARRAY<STRING>,
  PRIMARY KEY (book_id) NOT ENFORCED
) WITH ('connector' = 'datagen', 'number-of-rows' = '1000');

CREATE TABLE members (
  member_id BIGINT,
  name STRING,
  branch STRING,
  age INT
) WITH ('connector' = 'datagen', 'number-of-rows' = '1000');

-- Never ends.
CREATE TABLE visits (member_id BIGINT, branch STRING) WITH ('connector' = 'datagen');

CREATE TABLE shelf_changes (book_id BIGINT, shelf STRING)
WITH ('connector' = 'filesystem', 'path' = 'file:///data/shelf_changes', 'format' = 'debezium-json');

CREATE TABLE report (label STRING, n BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'file:///data/report', 'format' = 'json');

CREATE TABLE by_label (label STRING, n BIGINT, PRIMARY KEY (label) NOT ENFORCED) WITH ('connector' = 'blackhole');
