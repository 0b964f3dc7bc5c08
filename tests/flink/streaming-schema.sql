-- A ride-hailing service, model-written. Only connectors that ship with Flink are used.

CREATE TABLE rides (
  ride_id BIGINT,
  driver_id BIGINT,
  rider_id BIGINT,
  city STRING,
  fare DECIMAL(8, 2),
  meters INT,
  tags ARRAY<STRING>,
  started TIMESTAMP(3),
  seen AS PROCTIME(),
  WATERMARK FOR started AS started - INTERVAL '10' SECOND
) WITH ('connector' = 'datagen');

CREATE TABLE payments (
  payment_id BIGINT,
  ride_id BIGINT,
  channel STRING,
  paid DECIMAL(8, 2),
  epoch_ms BIGINT,
  paid_at AS TO_TIMESTAMP_LTZ(epoch_ms, 3),
  seen AS PROCTIME(),
  WATERMARK FOR paid_at AS paid_at - INTERVAL '1' MINUTE
) WITH ('connector' = 'datagen');

CREATE TABLE pings (
  driver_id BIGINT,
  city STRING,
  speed INT,
  sent TIMESTAMP(3),
  WATERMARK FOR sent AS sent - INTERVAL '2' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'file:///data/pings', 'format' = 'json');

-- Inserts only, with a key.
CREATE TABLE cities (
  city STRING,
  region STRING,
  PRIMARY KEY (city) NOT ENFORCED
) WITH ('connector' = 'datagen');

-- A changelog with a key.
CREATE TABLE drivers (
  driver_id BIGINT,
  name STRING,
  city STRING,
  rating INT,
  changed TIMESTAMP(3),
  WATERMARK FOR changed AS changed - INTERVAL '1' SECOND,
  PRIMARY KEY (driver_id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'file:///data/drivers', 'format' = 'debezium-json');

-- A changelog without one.
CREATE TABLE bans (
  rider_id BIGINT,
  reason STRING
) WITH ('connector' = 'filesystem', 'path' = 'file:///data/bans', 'format' = 'canal-json');

CREATE VIEW last_ping AS
SELECT driver_id, city, speed, sent
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY driver_id ORDER BY sent DESC) AS pos FROM pings)
WHERE pos = 1;

-- Accepts inserts only.
CREATE TABLE archive (label STRING, n BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'file:///data/archive', 'format' = 'json');

-- These accept every kind of change.
CREATE TABLE console (label STRING, n BIGINT) WITH ('connector' = 'print');

CREATE TABLE change_feed (label STRING, n BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'file:///data/change_feed', 'format' = 'debezium-json');

-- These take updates by key.
CREATE TABLE by_label (label STRING, n BIGINT, PRIMARY KEY (label) NOT ENFORCED) WITH ('connector' = 'blackhole');

CREATE TABLE by_driver (driver_id BIGINT, label STRING, n BIGINT, PRIMARY KEY (driver_id) NOT ENFORCED)
WITH ('connector' = 'blackhole');
