-- Sessions that grow are one to a listener, and hold the plays of all days so far.
create view $session_lengths as
with
    sessions as not materialized (
        select iteration, listener, organic, len(listens) + if(carried, 0, len(seed)) as plays from $days
    ),
    by_day as (
        select iteration, sum(plays) as plays, count(*) as sessions, sum(len(organic)) as organic
        from sessions where plays > 0 group by iteration
    ),
    newcomers as (
        select iteration, count(*) as newcomers
        from (
            select min(iteration) as iteration
            from sessions where $sessions_grow and plays > 0 group by listener
        )
        group by iteration
    )
select
    iteration,
    organic,
    case
        when $sessions_grow then sum(plays) over so_far / sum(newcomers) over so_far else plays / sessions
    end as session_length
from $iterations
left join by_day using (iteration)
left join newcomers using (iteration)
window so_far as (order by iteration);
