import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

/** The system's Chromium, headless, able to reach only this machine. */
export function launchBrowser() {
  const onPath = () => execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({
    executablePath: process.env.SAYSO_TEST_CHROMIUM ?? onPath(),
    args: [
      "--disable-gpu",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    ],
  });
}
