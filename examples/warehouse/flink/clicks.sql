CREATE TEMPORARY TABLE clicks (
  customer_id BIGINT,
  url STRING,
  millis BIGINT,
  seen AS TO_TIMESTAMP_LTZ(millis, 3),
  WATERMARK FOR seen AS seen - INTERVAL '5' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'clicks', 'properties.bootstrap.servers' = 'broker:9092', 'format' = 'json');

EXECUTE STATEMENT SET BEGIN
  INSERT INTO metastore.raw.clicks
  SELECT customer_id, url FROM clicks
  WHERE url IS NOT NULL;

  INSERT INTO metastore.raw.traffic
  SELECT count(DISTINCT customer_id)
  FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(seen), INTERVAL '1' HOUR))
  GROUP BY window_start, window_end;
END;
