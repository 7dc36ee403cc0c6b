# The chart with its default values. config/overlay sets those that depend on your host.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds
  - namespace.yaml
  - operator.yaml
patches:
  # Deleting a CRD deletes every lab.
  - target: {kind: CustomResourceDefinition}
    patch: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Delete=false,Prune=false,ServerSideApply=true
          helm.sh/resource-policy: keep
