-- Those whose own listening is measured: everyone, or beyond 2,000 every second, third and so on.
create view $people as
select listener, listener as person from $listeners where listener % (($listener_count + 1999) // 2000) = 0;
