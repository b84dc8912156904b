create view $seeds as
select number as round, listener_id, item_id, position, carried
from (
    select number, listener, carried, unnest(seed) as item, generate_subscripts(seed, 1) as position
    from $log_seeds
)
join $listeners using (listener)
join $log_items using (item);
