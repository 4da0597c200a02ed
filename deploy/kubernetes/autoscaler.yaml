# Needs KEDA, and a Prometheus that scrapes the pods.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: goldless-worker
spec:
  scaleTargetRef: {name: goldless-worker}
  minReplicaCount: 1
  # With the API's pods and a rolling update, this fits in PostgreSQL's default max_connections of 100.
  maxReplicaCount: 5
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Scale down slowly: a job that exceeds GOLDLESS_DRAIN_SECONDS is restarted on another pod.
        scaleDown:
          stabilizationWindowSeconds: 900
          policies:
            - {type: Pods, value: 1, periodSeconds: 300}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Running jobs count too, or a busy pod with an empty queue would be removed.
        query: sum(max by (lane) (goldless_queue_depth)) + sum(max by (lane) (goldless_jobs_running))
        # Jobs per pod; equal to GOLDLESS_WORKERS.
        threshold: "2"
        ignoreNullValues: "false"
