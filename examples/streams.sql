CREATE TABLE clicks (
  customer BIGINT,
  url STRING,
  seen TIMESTAMP(3),
  WATERMARK FOR seen AS seen - INTERVAL '5' SECOND
) WITH ('connector' = 'datagen');

CREATE TABLE click_counts (
  customer BIGINT,
  clicks BIGINT
) WITH ('connector' = 'filesystem', 'path' = '/data/click_counts', 'format' = 'csv');
