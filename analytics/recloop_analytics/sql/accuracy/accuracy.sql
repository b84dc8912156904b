-- The test on held-out sessions.
create view $accuracy as
select *, coalesce(2 * precision * recall / nullif(precision + recall, 0), 0) as f1 from $accuracy_by(false);
