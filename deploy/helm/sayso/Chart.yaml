apiVersion: v2
name: sayso
description: People approve an AI agent's tool calls in Slack, Teams or a web console
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
