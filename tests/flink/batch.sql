-- Model-written statements over batch-schema.sql.

-- filter
SELECT loan_id, days_out * 2 AS twice FROM loans WHERE fine > 1;

-- grouped-sum
SELECT branch, SUM(fine) AS fines, AVG(days_out) AS mean FROM loans GROUP BY branch;

-- count-of-all
SELECT COUNT(*) AS n FROM members WHERE age > 17;

-- grouped-max-of-text
SELECT genre, MAX(title) AS last_title FROM books GROUP BY genre;

-- min-of-text
SELECT MIN(name) AS first_name FROM members;

-- grouped-list
SELECT branch, COLLECT(age) AS ages FROM members GROUP BY branch;

-- distinct
SELECT DISTINCT branch, age FROM members;

-- count-distinct
SELECT branch, COUNT(DISTINCT member_id) AS readers FROM loans GROUP BY branch;

-- count-distinct-beside-sum
SELECT branch, COUNT(DISTINCT member_id) AS readers, SUM(days_out) AS total FROM loans GROUP BY branch;

-- rollup
SELECT branch, age, COUNT(*) AS n FROM members GROUP BY ROLLUP (branch, age);

-- grouped-by-primary-key
SELECT book_id, SUM(pages) AS pages FROM books GROUP BY book_id;

-- inner-join
SELECT l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id;

-- full-join
SELECT l.loan_id, m.name FROM loans l FULL JOIN members m ON l.member_id = m.member_id;

-- aggregate-on-join-key
SELECT m.member_id, SUM(l.fine) AS fines FROM members m JOIN loans l ON l.member_id = m.member_id GROUP BY m.member_id;

-- join-of-aggregate
SELECT m.name, t.n FROM members m LEFT JOIN (SELECT member_id, COUNT(*) AS n FROM loans GROUP BY member_id) t
ON m.member_id = t.member_id;

-- three-way-join
SELECT m.name, b.title FROM loans l JOIN members m ON l.member_id = m.member_id JOIN books b ON l.book_id = b.book_id;

-- join-without-equality
SELECT m.name, b.title FROM members m JOIN books b ON b.pages < m.age * 10;

-- join-of-few-rows
SELECT l.loan_id FROM loans l JOIN (SELECT member_id FROM members ORDER BY age DESC LIMIT 10) m ON l.member_id = m.member_id;

-- scalar-subquery
SELECT title FROM books WHERE pages > (SELECT AVG(days_out) FROM loans);

-- in
SELECT name FROM members WHERE member_id IN (SELECT member_id FROM loans WHERE fine > 5);

-- not-exists
SELECT title FROM books b WHERE NOT EXISTS (SELECT 1 FROM loans l WHERE l.book_id = b.book_id);

-- not-in
SELECT name FROM members WHERE member_id NOT IN (SELECT member_id FROM loans);

-- union
SELECT branch FROM members UNION SELECT branch FROM loans;

-- intersect
SELECT branch FROM members INTERSECT SELECT branch FROM loans;

-- sort
SELECT name, age FROM members ORDER BY age DESC, name;

-- limit
SELECT name FROM members WHERE age < 12 LIMIT 5;

-- sort-limit-over-aggregate
SELECT book_id, COUNT(*) AS n FROM loans GROUP BY book_id ORDER BY n DESC LIMIT 10;

-- top-n-by-rank
SELECT genre, title, pos
FROM (SELECT genre, title, RANK() OVER (PARTITION BY genre ORDER BY pages DESC) AS pos FROM books) WHERE pos <= 3;

-- top-n-by-row-number
SELECT member_id, book_id
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY member_id ORDER BY lent DESC) AS pos FROM loans) WHERE pos = 1;

-- two-over-windows
SELECT name, AVG(age) OVER (PARTITION BY branch) AS mean, ROW_NUMBER() OVER (ORDER BY age) AS pos FROM members;

-- tumble
SELECT branch, window_start, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE loans, DESCRIPTOR(lent), INTERVAL '1' DAY))
GROUP BY branch, window_start, window_end;

-- group-window
SELECT branch, TUMBLE_END(lent, INTERVAL '1' DAY) AS closed, SUM(days_out) AS total
FROM loans GROUP BY branch, TUMBLE(lent, INTERVAL '1' DAY);

-- unnest
SELECT title, subject FROM books CROSS JOIN UNNEST(subjects) AS t (subject);

-- aggregate-into-append-sink
INSERT INTO report SELECT genre, COUNT(*) FROM books GROUP BY genre;

-- rows-into-keyed-sink
INSERT INTO by_label SELECT name, member_id FROM members;

-- unbounded-source
SELECT branch, COUNT(*) AS n FROM visits GROUP BY branch;

-- changelog-source
SELECT shelf FROM shelf_changes;

-- having
SELECT genre, AVG(pages) AS mean FROM books WHERE pages > 10 GROUP BY genre HAVING COUNT(*) > 3;

-- distinct-sum-and-filtered-count
SELECT branch, SUM(DISTINCT days_out) AS a, COUNT(*) FILTER (WHERE fine > 0) AS b, AVG(days_out) AS c FROM loans GROUP BY branch;

-- cube-of-text
SELECT branch, age, MIN(name) AS first_name FROM members GROUP BY CUBE (branch, age);

-- two-aggregates-joined
SELECT a.branch, a.n, b.n AS readers FROM (SELECT branch, COUNT(*) AS n FROM loans GROUP BY branch) a
FULL JOIN (SELECT branch, COUNT(*) AS n FROM members GROUP BY branch) b ON a.branch = b.branch;

-- report-of-three-tables
SELECT b.genre, m.branch, SUM(l.fine) AS fines FROM loans l JOIN books b ON l.book_id = b.book_id
LEFT JOIN members m ON l.member_id = m.member_id WHERE b.pages > 100 GROUP BY b.genre, m.branch ORDER BY fines DESC LIMIT 20;

-- correlated-average
SELECT loan_id FROM loans a WHERE days_out > (SELECT AVG(days_out) FROM loans b WHERE b.branch = a.branch);

-- exists-with-inequality
SELECT name FROM members m WHERE EXISTS (SELECT 1 FROM loans l WHERE l.member_id = m.member_id AND l.branch <> m.branch);

-- share-of-total
SELECT branch, COUNT(*) * 100 / SUM(COUNT(*)) OVER () AS share FROM loans GROUP BY branch;

-- lag-and-lead
SELECT loan_id, LAG(lent) OVER w AS earlier, LEAD(lent) OVER w AS later FROM loans WINDOW w AS (PARTITION BY book_id ORDER BY lent);

-- latest-row-joined
SELECT m.name, t.book_id FROM members m JOIN (
  SELECT member_id, book_id, ROW_NUMBER() OVER (PARTITION BY member_id ORDER BY lent DESC) AS pos FROM loans) t
ON m.member_id = t.member_id AND t.pos = 1;

-- rank-over-aggregate
SELECT branch, book_id FROM (
  SELECT branch, book_id, RANK() OVER (PARTITION BY branch ORDER BY COUNT(*) DESC) AS pos FROM loans GROUP BY branch, book_id)
WHERE pos <= 2;

-- union-all-sorted
SELECT name AS label FROM members UNION ALL SELECT title FROM books ORDER BY label;

-- intersect-all
SELECT member_id FROM members INTERSECT ALL SELECT member_id FROM loans;

-- hop
SELECT window_end, SUM(fine) AS fines FROM TABLE(HOP(TABLE loans, DESCRIPTOR(lent), INTERVAL '1' DAY, INTERVAL '7' DAY))
GROUP BY window_start, window_end;

-- join-within-an-interval
SELECT a.loan_id, b.loan_id AS next_loan FROM loans a JOIN loans b
ON a.book_id = b.book_id AND b.lent BETWEEN a.lent AND a.lent + INTERVAL '7' DAY;

-- join-of-values
SELECT l.loan_id, r.region FROM loans l LEFT JOIN (VALUES ('north', 1), ('south', 2)) AS r (branch, region) ON l.branch = r.branch;

-- distinct-with-limit
SELECT DISTINCT genre FROM books LIMIT 3;

-- aggregate-over-unnest
SELECT subject, COUNT(*) AS n FROM books CROSS JOIN UNNEST(subjects) AS t (subject) GROUP BY subject;

-- statement-set
EXECUTE STATEMENT SET BEGIN
INSERT INTO report SELECT branch, COUNT(*) FROM members GROUP BY branch;
INSERT INTO by_label SELECT branch, MAX(member_id) FROM members GROUP BY branch;
END;

-- session-window
SELECT member_id, COUNT(*) AS n FROM loans GROUP BY member_id, SESSION(lent, INTERVAL '1' HOUR);

-- hint-broadcast
SELECT /*+ BROADCAST(m) */ l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id;

-- hint-broadcast-left
SELECT /*+ broadcast(loans) */ loan_id, name FROM loans, members WHERE loans.member_id = members.member_id;

-- hint-broadcast-kept-side
SELECT /*+ BROADCAST(l) */ l.loan_id, m.name FROM loans l LEFT JOIN members m ON l.member_id = m.member_id;

-- hint-shuffle-hash
SELECT /*+ SHUFFLE_HASH(l) */ l.loan_id, m.name FROM loans l JOIN (SELECT * FROM members LIMIT 100) m ON l.member_id = m.member_id;

-- hint-shuffle-merge
SELECT /*+ SHUFFLE_MERGE(l) */ l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id;

-- hint-nest-loop
SELECT /*+ NEST_LOOP(m) */ l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id;

-- hint-on-the-second-join
SELECT /*+ BROADCAST(b) */ l.loan_id, m.name, b.title FROM loans l JOIN members m ON l.member_id = m.member_id JOIN books b ON l.book_id = b.book_id;

-- hint-on-the-first-join
SELECT /*+ BROADCAST(m) */ l.loan_id, m.name, b.title FROM loans l JOIN members m ON l.member_id = m.member_id JOIN books b ON l.book_id = b.book_id;

-- hint-on-a-subquery
SELECT /*+ BROADCAST(c) */ m.name, c.n FROM members m JOIN (SELECT member_id AS who, COUNT(*) AS n FROM loans GROUP BY member_id) c ON m.member_id = c.who;

-- hint-in-a-cte
WITH named AS (SELECT /*+ BROADCAST(m) */ l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id) SELECT name FROM named;

-- hints-that-disagree
SELECT /*+ SHUFFLE_MERGE(l), BROADCAST(m) */ l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id;

-- hint-without-equality
SELECT /*+ SHUFFLE_HASH(l) */ l.loan_id, m.name FROM loans l JOIN members m ON l.days_out > m.age;

-- hint-of-an-unknown-table
SELECT /*+ BROADCAST(x) */ l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id;

-- hint-past-an-alias
SELECT /*+ BROADCAST(members) */ l.loan_id, m.name FROM loans l JOIN members m ON l.member_id = m.member_id;
