# See docs/deployment.md. The Secret `goldless` must hold GOLDLESS_DATABASE_URL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, worker.yaml, autoscaler.yaml]
images:
  # Set newName to your image repository. The placeholder does not resolve, so no third-party image is pulled.
  - name: goldless
    newName: registry.invalid/goldless
    newTag: 0.1.0
