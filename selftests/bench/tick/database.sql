-- SPDX-License-Identifier: GPL-2.0
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);
CREATE INDEX by_customer ON orders (customer);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 14000)
	INSERT INTO orders SELECT i, i * 7919 % 3001, 'item' || (i * 31 % 977), i % 500 / 7.0 FROM n;
SELECT item, count(*), sum(price) FROM orders GROUP BY item ORDER BY 3 DESC LIMIT 3;
SELECT count(*) FROM orders a JOIN orders b USING (customer) WHERE a.price < b.price;
UPDATE orders SET customer = customer + 1 WHERE item LIKE '%7%';
