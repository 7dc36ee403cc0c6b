# Headless, because each lab has a port of its own: the name resolves to the leader's pod.
apiVersion: v1
kind: Service
metadata:
  name: labcluster-relay
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "labcluster.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "labcluster.selector" . | nindent 4 }}
    labcluster.dev/leader: "true"
---
apiVersion: v1
kind: Service
metadata:
  name: labcluster-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "labcluster.labels" . | nindent 4 }}
    labcluster.dev/metrics: "true"
spec:
  selector: {{- include "labcluster.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ int .Values.metrics.port }}
      targetPort: http
---
# `kubectl lab` comes here through the API server's proxy.
apiVersion: v1
kind: Service
metadata:
  name: labcluster-gateway
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "labcluster.labels" . | nindent 4 }}
spec:
  selector: {{- include "labcluster.selector" . | nindent 4 }}
    labcluster.dev/leader: "true"
  ports:
    - name: gateway
      port: 8470
      targetPort: gateway
