-- Model-written statements over streaming-schema.sql.

-- session-by-key
SELECT driver_id, window_start, window_end, COUNT(*) AS n
FROM TABLE(SESSION(TABLE pings PARTITION BY driver_id, DESCRIPTOR(sent), INTERVAL '5' MINUTE))
GROUP BY driver_id, window_start, window_end;

-- session-group-window
SELECT rider_id, SESSION_START(started, INTERVAL '30' MINUTE) AS since, SUM(fare) AS spent
FROM rides GROUP BY rider_id, SESSION(started, INTERVAL '30' MINUTE);

-- hop-group-window-on-processing-time
SELECT HOP_END(seen, INTERVAL '1' MINUTE, INTERVAL '5' MINUTE) AS until_time, AVG(meters) AS mean
FROM rides GROUP BY HOP(seen, INTERVAL '1' MINUTE, INTERVAL '5' MINUTE);

-- window-without-aggregate
SELECT ride_id, window_start FROM TABLE(HOP(TABLE rides, DESCRIPTOR(started), INTERVAL '1' MINUTE, INTERVAL '3' MINUTE))
WHERE fare > 20;

-- cumulate-distinct-having
SELECT channel, window_end, COUNT(DISTINCT ride_id) AS n
FROM TABLE(CUMULATE(TABLE payments, DESCRIPTOR(paid_at), INTERVAL '10' MINUTE, INTERVAL '1' DAY))
GROUP BY channel, window_start, window_end HAVING COUNT(DISTINCT ride_id) > 5;

-- window-grouped-by-start-alone
SELECT window_start, MAX(speed) AS fastest FROM TABLE(TUMBLE(TABLE pings, DESCRIPTOR(sent), INTERVAL '1' MINUTE))
GROUP BY window_start;

-- cascading-windows
WITH minutes AS (
  SELECT city, window_time AS closed, COUNT(*) AS n
  FROM TABLE(TUMBLE(TABLE rides, DESCRIPTOR(started), INTERVAL '1' MINUTE))
  GROUP BY city, window_start, window_end, window_time)
SELECT city, window_start, SUM(n) AS n FROM TABLE(TUMBLE(TABLE minutes, DESCRIPTOR(closed), INTERVAL '1' HOUR))
GROUP BY city, window_start, window_end;

-- window-over-changelog
SELECT city, window_end, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE drivers, DESCRIPTOR(changed), INTERVAL '1' HOUR))
GROUP BY city, window_start, window_end;

-- aggregate-over-window
SELECT city, MAX(n) AS peak FROM (
  SELECT city, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE rides, DESCRIPTOR(started), INTERVAL '5' MINUTE))
  GROUP BY city, window_start, window_end)
GROUP BY city;

-- window-join
SELECT r.ride_id, p.speed
FROM (SELECT * FROM TABLE(TUMBLE(TABLE rides, DESCRIPTOR(started), INTERVAL '5' MINUTE))) r
JOIN (SELECT * FROM TABLE(TUMBLE(TABLE pings, DESCRIPTOR(sent), INTERVAL '5' MINUTE))) p
ON r.driver_id = p.driver_id AND r.window_start = p.window_start AND r.window_end = p.window_end;

-- full-window-join-of-aggregates
SELECT demand.city, demand.n, supply.n AS cars
FROM (SELECT city, window_start, window_end, COUNT(*) AS n
      FROM TABLE(TUMBLE(TABLE rides, DESCRIPTOR(started), INTERVAL '5' MINUTE)) GROUP BY city, window_start, window_end) demand
FULL JOIN (SELECT city, window_start, window_end, COUNT(*) AS n
      FROM TABLE(TUMBLE(TABLE pings, DESCRIPTOR(sent), INTERVAL '5' MINUTE)) GROUP BY city, window_start, window_end) supply
ON demand.city = supply.city AND demand.window_start = supply.window_start AND demand.window_end = supply.window_end;

-- window-top-n-of-rows
SELECT city, ride_id, fare, pos FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, city ORDER BY fare DESC) AS pos
  FROM TABLE(TUMBLE(TABLE rides, DESCRIPTOR(started), INTERVAL '1' HOUR)))
WHERE pos <= 3;

-- window-deduplication
SELECT driver_id, speed, window_end FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, driver_id ORDER BY sent DESC) AS pos
  FROM TABLE(TUMBLE(TABLE pings, DESCRIPTOR(sent), INTERVAL '1' MINUTE)))
WHERE pos = 1;

-- interval-join-on-processing-time
SELECT r.ride_id, p.paid FROM rides r, payments p
WHERE r.ride_id = p.ride_id AND p.seen BETWEEN r.seen AND r.seen + INTERVAL '15' MINUTE;

-- full-interval-join
SELECT r.ride_id, p.speed FROM rides r FULL JOIN pings p
ON r.driver_id = p.driver_id AND p.sent > r.started - INTERVAL '1' MINUTE AND p.sent < r.started + INTERVAL '1' HOUR;

-- interval-with-one-bound
SELECT r.ride_id, p.speed FROM rides r LEFT JOIN pings p ON r.driver_id = p.driver_id AND p.sent >= r.started;

-- window-after-interval-join
WITH moving AS (
  SELECT r.city, r.started, p.speed FROM rides r JOIN pings p
  ON r.driver_id = p.driver_id AND p.sent BETWEEN r.started AND r.started + INTERVAL '10' MINUTE)
SELECT city, window_end, AVG(speed) AS mean FROM TABLE(TUMBLE(TABLE moving, DESCRIPTOR(started), INTERVAL '1' HOUR))
GROUP BY city, window_start, window_end;

-- left-temporal-join-then-aggregate
SELECT d.rating, SUM(r.fare) AS fares
FROM rides r LEFT JOIN drivers FOR SYSTEM_TIME AS OF r.started AS d ON r.driver_id = d.driver_id GROUP BY d.rating;

-- temporal-join-of-versioned-view
SELECT r.ride_id, p.speed FROM rides r JOIN last_ping FOR SYSTEM_TIME AS OF r.started AS p ON r.driver_id = p.driver_id;

-- aggregate-over-last-row
SELECT city, COUNT(*) AS cars FROM last_ping GROUP BY city;

-- aggregate-over-first-row
SELECT channel, SUM(paid) AS total
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY payment_id ORDER BY seen) AS pos FROM payments) WHERE pos = 1
GROUP BY channel;

-- last-row-joined-on-its-key
SELECT d.driver_id, d.name, p.speed FROM drivers d JOIN last_ping p ON d.driver_id = p.driver_id;

-- filter-over-last-row
SELECT driver_id FROM last_ping WHERE speed > 120;

-- top-n-over-changelog
SELECT city, name, pos
FROM (SELECT city, name, ROW_NUMBER() OVER (PARTITION BY city ORDER BY rating DESC) AS pos FROM drivers) WHERE pos < 4;

-- top-n-over-sum
SELECT city, driver_id, earned FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY city ORDER BY earned DESC) AS pos
  FROM (SELECT city, driver_id, SUM(fare) AS earned FROM rides GROUP BY city, driver_id))
WHERE pos <= 5;

-- top-one-by-value
SELECT rider_id, ride_id
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY rider_id ORDER BY meters DESC) AS pos FROM rides) WHERE pos = 1;

-- limit-over-aggregate
SELECT city, COUNT(*) AS n FROM rides GROUP BY city ORDER BY n DESC LIMIT 3;

-- three-stacked-aggregates
SELECT MAX(riders) AS most FROM (
  SELECT trips, COUNT(*) AS riders FROM (SELECT rider_id, COUNT(*) AS trips FROM rides GROUP BY rider_id) GROUP BY trips);

-- aggregate-by-part-of-the-key
SELECT city, SUM(n) AS n
FROM (SELECT city, MOD(rider_id, 64) AS bucket, COUNT(DISTINCT rider_id) AS n FROM rides GROUP BY city, MOD(rider_id, 64))
GROUP BY city;

-- grouping-sets-with-filter
SELECT city, driver_id, COUNT(*) FILTER (WHERE meters > 10000) AS long_rides
FROM rides GROUP BY GROUPING SETS ((city), (driver_id));

-- aggregates-joined-on-their-keys
SELECT a.city, a.n, b.fastest FROM (SELECT city, COUNT(*) AS n FROM rides GROUP BY city) a
JOIN (SELECT city, MAX(speed) AS fastest FROM pings GROUP BY city) b ON a.city = b.city;

-- three-way-join
SELECT r.ride_id, c.region, p.paid FROM rides r JOIN cities c ON r.city = c.city LEFT JOIN payments p ON r.ride_id = p.ride_id;

-- anti-join-by-null-test
SELECT r.ride_id FROM rides r LEFT JOIN bans b ON r.rider_id = b.rider_id WHERE b.rider_id IS NULL;

-- union-of-aggregate-and-rows
SELECT city, COUNT(*) AS n FROM rides GROUP BY city UNION ALL SELECT channel, payment_id FROM payments;

-- uncorrelated-scalar-subquery
SELECT ride_id FROM rides WHERE fare > (SELECT AVG(paid) FROM payments);

-- correlated-scalar-subquery
SELECT c.city, (SELECT MAX(p.speed) FROM pings p WHERE p.city = c.city) AS fastest FROM cities c;

-- in-over-changelog
SELECT ride_id FROM rides WHERE rider_id IN (SELECT rider_id FROM bans WHERE reason = 'fraud');

-- unnest
SELECT ride_id, tag FROM rides CROSS JOIN UNNEST(tags) AS t (tag) WHERE tag <> 'test';

-- aggregate-over-unnest
SELECT tag, COUNT(*) AS n FROM rides, UNNEST(rides.tags) AS t (tag) GROUP BY tag;

-- match-recognize
SELECT * FROM pings MATCH_RECOGNIZE (
  PARTITION BY driver_id ORDER BY sent
  MEASURES FIRST(fast.sent) AS began, LAST(halted.sent) AS ended
  ONE ROW PER MATCH AFTER MATCH SKIP PAST LAST ROW
  PATTERN (fast+ halted) WITHIN INTERVAL '1' MINUTE
  DEFINE fast AS fast.speed > 80, halted AS halted.speed = 0);

-- lag-then-filter
SELECT driver_id, speed - earlier AS gain
FROM (SELECT driver_id, speed, LAG(speed) OVER (PARTITION BY driver_id ORDER BY sent) AS earlier FROM pings)
WHERE speed > earlier;

-- named-over-window
SELECT ride_id, SUM(fare) OVER w AS total, MAX(meters) OVER w AS longest FROM rides
WINDOW w AS (PARTITION BY driver_id ORDER BY started ROWS BETWEEN 9 PRECEDING AND CURRENT ROW);

-- window-into-append-sink
INSERT INTO archive SELECT city, COUNT(*) FROM TABLE(TUMBLE(TABLE rides, DESCRIPTOR(started), INTERVAL '1' DAY))
GROUP BY city, window_start, window_end;

-- values-into-append-sink
INSERT INTO archive VALUES ('a', 1), ('b', 2);

-- aggregate-into-changelog-format
INSERT INTO change_feed SELECT channel, COUNT(*) FROM payments GROUP BY channel;

-- having-into-upsert-sink
INSERT INTO by_label SELECT city, COUNT(*) FROM rides GROUP BY city HAVING COUNT(*) < 100;

-- changelog-into-upsert-sink
INSERT INTO by_driver SELECT driver_id, name, rating FROM drivers;

-- last-row-into-upsert-sink
INSERT INTO by_driver SELECT driver_id, city, speed FROM last_ping;

-- key-through-join-into-upsert-sink
INSERT INTO by_driver SELECT d.driver_id, d.name, t.n
FROM drivers d LEFT JOIN (SELECT driver_id, COUNT(*) AS n FROM rides GROUP BY driver_id) t ON d.driver_id = t.driver_id;

-- other-key-into-upsert-sink
INSERT INTO by_label SELECT name, driver_id FROM drivers;

-- statement-set-with-shared-aggregate
EXECUTE STATEMENT SET BEGIN
INSERT INTO by_label SELECT city, COUNT(*) FROM rides GROUP BY city;
INSERT INTO console SELECT city, COUNT(*) FROM rides GROUP BY city;
END;

-- statement-set-with-shared-source
EXECUTE STATEMENT SET BEGIN
INSERT INTO archive SELECT channel, payment_id FROM payments WHERE paid > 500;
INSERT INTO console SELECT 'all', COUNT(*) FROM payments;
END;

-- except-all
SELECT driver_id FROM rides EXCEPT ALL SELECT driver_id FROM pings;

-- aggregate-into-append-sink
INSERT INTO archive SELECT city, COUNT(*) FROM rides GROUP BY city;

-- outer-join-into-append-sink
INSERT INTO archive SELECT c.region, r.ride_id FROM rides r LEFT JOIN cities c ON r.city = c.city;

-- sort-by-value
SELECT ride_id FROM rides ORDER BY fare;

-- window-on-plain-timestamp
WITH shifted AS (SELECT city, started + INTERVAL '1' HOUR AS later FROM rides)
SELECT window_start, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE shifted, DESCRIPTOR(later), INTERVAL '1' HOUR))
GROUP BY window_start, window_end;

-- over-aggregate-on-changelog
SELECT name, SUM(rating) OVER (PARTITION BY city ORDER BY changed) AS total FROM drivers;

-- temporal-join-without-key
SELECT r.ride_id, p.speed FROM rides r JOIN pings FOR SYSTEM_TIME AS OF r.started AS p ON r.driver_id = p.driver_id;

-- top-n-by-rank
SELECT city, ride_id FROM (SELECT *, RANK() OVER (PARTITION BY city ORDER BY fare DESC) AS pos FROM rides) WHERE pos <= 3;
