"""Checks a JSON Lines export of sayso's audit log: python3 verify_export.py FILE [SEQ:HASH]."""

import json
import sys
from hashlib import sha256

FIELDS = ["prev_hash", "seq", "at", "event", "agent", "tenant", "request", "call", "tool", "actor"]

first, seq, head = 1, 0, "0" * 64
unseen = {checkpoint.lower() for checkpoint in sys.argv[2:]}
unattested: dict[int, dict[str, str]] = {}  # What remains of erased rows, by the attesting row.
ahead: dict[int, str] = {}  # The hashes of the attesting rows that came out of sequence.
with open(sys.argv[1], encoding="utf-8-sig") as export:
    for line in filter(str.strip, export):
        try:
            row = json.loads(line)
            # The hash covers the text of `detail`, which parsing and rewriting could change.
            detail = line[line.index(',"detail":') + 10 : line.rindex(',"prev_hash":')]
            hashed = remains = sha256(detail.encode()).hexdigest()
            if "erased" in row:
                hashed = row["erased"]["detail_digest"]
                unattested.setdefault(row["erased"]["by"], {})[str(row["seq"])] = remains
            digest = sha256()
            for field in ["sayso-audit-1", *(row[name] for name in FIELDS), row["via"], hashed]:
                data = b"" if field is None else str(field).encode()
                digest.update((0xFFFFFFFF if field is None else len(data)).to_bytes(4, "big"))
                digest.update(data)
            sound = (row["hash"], row["detail"]) == (digest.hexdigest(), json.loads(detail))
            if not sound or row["seq"] <= seq or ahead.get(row["seq"], row["hash"]) != row["hash"]:
                sys.exit(f"broken at row {seq + 1}")
            if row["event"] == "erased" and "erased" not in row:
                for number, remains in unattested.pop(row["seq"], {}).items():
                    if row["detail"]["rows"].get(number) != remains:
                        sys.exit(f"broken at row {number}")
            if row.get("out_of_sequence"):
                ahead[row["seq"]] = row["hash"]
                continue
            if seq == 0 and row["seq"] > 1:
                first, seq, head = row["seq"], row["seq"] - 1, row["prev_hash"]
            if (row["seq"], row["prev_hash"]) != (seq + 1, head):
                sys.exit(f"broken at row {seq + 1}")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            sys.exit(f"broken at row {seq + 1}: not a row of a JSON Lines export ({error!r})")
        seq, head = row["seq"], row["hash"]
        unseen.discard(f"{seq}:{head}")
if unattested:
    sys.exit(f"broken at row {min(int(n) for rows in unattested.values() for n in rows)}")
if seq == 0 or unseen:
    sys.exit(f"no row matches {', '.join(unseen)}" if unseen else "the file holds no rows")
print(f"whole from row {first} to {seq}, head {head}")
