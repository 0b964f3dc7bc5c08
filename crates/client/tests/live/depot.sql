-- Run on the cluster, and also loaded as metadata.
CREATE TABLE parcels (
    id bigint,
    weight decimal(9, 3),
    code char(4),
    sender row(name varchar(40), "Postal Code" varchar, place row(lat double, lon double)),
    scans array(row(seen timestamp(6) with time zone, depot integer)),
    labels map(varchar, array(smallint)),
    token uuid,
    "Order" varchar(7) COMMENT 'a ''quoted'' note; and more'
);
CREATE TABLE depots (id integer, city varchar(30), opened date, opens time(0), address ipaddress, extra json);
CREATE TABLE cities AS SELECT city, count(*) AS depots FROM depots GROUP BY city;

CREATE VIEW heavy SECURITY DEFINER AS SELECT id, weight * 2 AS doubled, sender, scans FROM parcels WHERE weight > 10;
CREATE VIEW visits SECURITY INVOKER AS
SELECT h.id, h.sender.place.lat, s.seen, d.city
FROM heavy h CROSS JOIN UNNEST(h.scans) s JOIN depots d ON d.id = s.depot;
CREATE VIEW busy AS
SELECT city, count(*) AS visits, max(seen) AS latest FROM visits GROUP BY city
UNION ALL
SELECT name, 0, NULL FROM tpch.tiny.nation;

CREATE OR REPLACE FUNCTION memory.plansight_depot.pounds(kilos double) RETURNS double RETURN kilos * 2.2;
