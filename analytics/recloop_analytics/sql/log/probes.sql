create view $probes as
select number as iteration, listener_id, seed_item_id, rank, item_id
from (
    select
        number, listener_id, seeds.item_id as seed_item_id,
        unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
    from $log_probes
    join $listeners using (listener)
    join $log_items seeds on seeds.item = seed[-1]
)
join $log_items using (item);
