import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

/** The system's Chromium, able to reach only this machine. Its headless shell is much faster. */
export function launchBrowser() {
  const search = "command -v chromium-headless-shell || command -v chromium";
  const onPath = () => execFileSync("sh", ["-c", search]).toString().trim();
  return chromium.launch({
    executablePath: process.env.SAYSO_TEST_CHROMIUM ?? onPath(),
    args: [
      "--disable-gpu",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    ],
  });
}
