create view $listeners as
select session as listener, session_id as listener_id from $log_train_sessions;
