# Three nodes and their etcd. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - braidmq.yaml
  - etcd.yaml
images:
  # Where you pushed the image that the Dockerfile builds.
  - name: braidmq
    newName: registry.example.com/braidmq
    newTag: 0.1.0
