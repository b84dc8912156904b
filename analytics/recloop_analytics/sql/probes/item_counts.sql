-- Of whole playlists. A finished run keeps these, so that few queries have to read its probes.
create view $item_counts as
select * from $probe_counts(null) where iteration < $iteration_count order by iteration, item;
