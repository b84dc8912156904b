create view $recommendations as
select number as round, listener_id, rank, item_id
from (
    select number, listener_id, unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
    from $log_recommendations join $listeners using (listener)
)
join $log_items using (item);
