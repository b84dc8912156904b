create view $session_accuracy as
select iteration, session_id, queries, precision, recall, hit_rate, mrr, ndcg
from $accuracy_by(true) join $log_test_sessions using (session);
