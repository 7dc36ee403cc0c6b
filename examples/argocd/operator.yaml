# The operator, from its chart.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: labcluster
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/YOUR-COPY/labcluster.git
    targetRevision: HEAD
    path: charts/labcluster
    helm:
      valuesObject:
        argocd: {namespace: argocd}
        # `make kind-up` loads this image into kind. On another cluster, name the one that you pushed.
        image: {repository: labcluster}
        # Set this to the uid of a host account that is in the libvirt group: id -u
        runAsUser: 1000
        # Set this to your host's: getent group libvirt | cut -d: -f3
        libvirt: {group: 108}
  destination:
    server: https://kubernetes.default.svc
    namespace: labcluster-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
