"""Checks a JSON Lines export of sayso's audit log: python3 verify_export.py FILE [SEQ:HASH]."""

import json
import sys
from hashlib import sha256

FIELDS = ["at", "event", "agent", "tenant", "request", "call", "tool", "actor", "via"]

first, seq, head = 1, 0, "0" * 64
unseen = {checkpoint.lower() for checkpoint in sys.argv[2:]}
with open(sys.argv[1], encoding="utf-8-sig") as export:
    for line in filter(str.strip, export):
        try:
            row = json.loads(line)
            # The hash covers the text of `detail`, which parsing and rewriting could change.
            detail = line[line.index(',"detail":') + 10 : line.rindex(',"prev_hash":')]
            if seq == 0 and row["seq"] > 1:
                first, seq, head = row["seq"], row["seq"] - 1, row["prev_hash"]
            fields = ["sayso-audit-1", head, str(seq + 1), *(row[name] for name in FIELDS)]
            digest = sha256()
            for field in [*fields, sha256(detail.encode()).hexdigest()]:
                data = b"" if field is None else field.encode()
                digest.update((0xFFFFFFFF if field is None else len(data)).to_bytes(4, "big"))
                digest.update(data)
            found = (row["seq"], row["prev_hash"], row["hash"], row["detail"])
            if found != (seq + 1, head, digest.hexdigest(), json.loads(detail)):
                sys.exit(f"broken at row {seq + 1}")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            sys.exit(f"broken at row {seq + 1}: not a row of a JSON Lines export ({error!r})")
        seq, head = row["seq"], row["hash"]
        unseen.discard(f"{seq}:{head}")
if seq == 0 or unseen:
    sys.exit(f"no row matches {', '.join(unseen)}" if unseen else "the file holds no rows")
print(f"whole from row {first} to {seq}, head {head}")
