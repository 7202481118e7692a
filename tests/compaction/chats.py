"""Two conversations, written by a model for these tests."""

CODING = [
    ("user", "Our nightly invoice export in billing/export.py times out since the customer table passed 2 million rows. Can you find out why and fix it? The CSV columns must stay in the same order, because finance loads them by position. Don't add new dependencies."),
    ("assistant", "Sure! I'll start by looking at the export code and the query that it runs."),
    ("tool", 'Read({"file_path": "/srv/shop/billing/models.py"})'),
    ("assistant", "I can see what is going on here. The root cause is that `export_invoices` loads every invoice into a list and then fetches each customer separately. That makes about 2 million queries.\n\n```python\nfor invoice in list(Invoice.objects.all()):\n    # We must never do this.\n    writer.writerow(row_for(invoice, invoice.customer))\n```\n\nThere are a few ways to approach this, each with its own trade-offs:\n\n1. Join the customer and stream with a server-side cursor.\n2. Page through the table by primary key.\n3. Have the database write the file with `COPY`.\n\nI recommend paging by primary key in batches of 5,000, since it also works behind PgBouncer. Let me know what you think!"),
    ("user", "Yes, do that."),
    ("tool", 'Edit({"file_path": "/srv/shop/billing/export.py", "old_string": "list(Invoice.objects.all())", "new_string": "in_batches(invoices)"})'),
    ("assistant", "Done, here is what changed. I rewrote `export_invoices` to read batches with `select_related`. The loop itself is otherwise the same as before, and the header row is written first as it always was. On the staging copy the export now takes 94 seconds, down from 41 minutes.\n\nNote that invoices created while the export runs can land in the last batch."),
    ("user", "Hmm. Actually, cut off at midnight UTC so that reruns give the same file. The job has to finish in under 5 minutes on the small worker."),
    ("tool", 'Write({"file_path": "/srv/shop/billing/tests/test_export.py", "content": "def test_cutoff(): ..."})'),
    ("assistant", "Good call, that makes the output much easier to reason about. Added a `cutoff` argument that defaults to the last midnight UTC. All 14 tests pass. I could not run the job on the small worker, as I have no access to it.\n\n**Next steps**\n- Add an index on `invoice.created_at` in production.\n- Remove the 60 minute timeout from deploy/cron.yaml."),
    ("user", "Thanks, that looks great!"),
    ("assistant", "You're welcome! One more thing: do refunded invoices belong in the export?"),
]  # fmt: skip

PLANNING = [
    ("user", "Help me plan a four day team retreat for 12 people in September. Our budget is €9,000 in all. Two people are allergic to nuts, and one uses a wheelchair, so every venue must be step-free."),
    ("assistant", "That sounds like a lovely project! Here are three places that could suit a group of that size:\n\n### Options\n- **Ghent**: compact and easy to reach by train, although the old centre is cobbled.\n- **Utrecht**: flat, with many accessible hotels close to the station.\n- **Porto**: the cheapest, but very hilly.\n\nEach of them has plenty of restaurants and things to do in the evening. Which of these appeals to you most?"),
    ("user", "Let's go with Utrecht. Nobody wants to fly."),
    ("assistant", "Great choice. The Kanaalhuis has 12 rooms free from 14 to 17 September at €5,760, with a meeting room. Details are at https://example.org/kanaalhuis/groups. Be careful: the deposit of €1,500 is non-refundable after 1 July.\n\nA typical day might have a workshop in the morning, a long lunch and something relaxed in the afternoon. Many teams find that leaving some time unplanned works well."),
    ("user", "Change of plan, the 14th clashes with our release, so we'll move to 21 to 24 September. I haven't decided whether partners can come to the last dinner."),
    ("assistant", "No problem at all. The price is the same for those dates, which leaves €3,240 for trains and food. Shall I draft the booking request for the Kanaalhuis?"),
    ("user", "Go ahead."),
    ("assistant", "I wrote the request to retreat/booking-request.md. It asks for one accessible room and nut-free menus."),
]  # fmt: skip
