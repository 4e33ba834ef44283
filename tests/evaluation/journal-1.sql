PRAGMA application_id = 1162101066;
PRAGMA user_version = 1;
CREATE TABLE starts (known INTEGER, space TEXT, minimize INTEGER, seed TEXT, course TEXT, budget REAL);
INSERT INTO starts VALUES (0, '{"kind": "bits", "n": 8}', 0, '0', '["0123456789abcdef", 0]', 4.0);
CREATE TABLE evaluations (evaluation INTEGER, x TEXT, value REAL, violation REAL, seconds REAL, error TEXT);
INSERT INTO evaluations VALUES
    (1, '01100110', 4.0, 0.0, 0.5, NULL),
    (2, '00000001', 1.0, 0.0, 0.5, NULL),
    (3, '11111111', 8.0, 0.0, 0.5, NULL),
    (4, '11101111', 7.0, 0.0, 0.5, NULL);
