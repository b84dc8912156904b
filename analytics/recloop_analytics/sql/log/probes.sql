create view $probes as
select number as iteration, listener_id, seed_item_id, rank, item_id
from (
    select
        number, listener, seed[-1] as seed_item,
        unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
    from $log_probes
)
join $listeners using (listener)
join $log_items using (item)
join (select item as seed_item, item_id as seed_item_id from $log_items) using (seed_item);
