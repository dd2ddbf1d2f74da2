"""What the common words of product names are worth. They are in lower case, without accents, and singular."""


def _spellings(text: str) -> dict[str, str]:
    """`a=b=c` are three spellings of `a`."""
    return {spelling: group.split("=")[0] for group in text.split() for spelling in group.split("=")}


# Two names that choose differently from one of these are different products. One name may leave the choice out.
CHOICES = {
    "colour": _spellings("""
        black=schwarz=noir=negro=nero=blk white=weiss=blanc=blanco=bianco grey=gray=grau=gris=grigio
        silver=silber=argent=plata blue=blau=bleu=azul=blu red=rot=rouge=rojo=rosso green=grun=vert=verde
        yellow=gelb=jaune=amarillo pink=rosa=rose purple=lila=violet=violett brown=braun=marron gold=golden beige navy
        orange graphite=graphit midnight=mitternacht starlight=polarstern khaki teal charcoal platinum
    """),
    "kind": _spellings("""
        laptop=notebook=ultrabook=portatil phone=smartphone=handy tablet tv=television=fernseher=televiseur=televisor
        monitor camera=kamera=camara lens=objektiv printer=drucker=imprimante speaker=lautsprecher=enceinte=altavoz
        headphone=headset=earbud=earphone=kopfhorer=casque=auriculare=ecouteur mouse=maus=souris keyboard=tastatur
        console=konsole controller watch=smartwatch=uhr=montre vacuum=staubsauger=aspirateur=aspirador
        washer=washing=waschmaschine dryer=trockner dishwasher=geschirrspuler fridge=refrigerator=kuhlschrank freezer
        oven microwave=mikrowelle kettle=wasserkocher=bouilloire toaster blender mixer fryer=airfryer cooker=multicooker
        toothbrush=zahnburste shaver=razor=rasierer drill=bohrschrauber=schlagbohrschrauber=perceuse saw=sage sander
        grinder=winkelschleifer mower=lawnmower=rasenmaher shoe=sneaker=trainer=schuhe=chaussure=zapatilla=laufschuh
        boot=stiefel sandal jean jacket=jacke=coat vest=gilet shirt=tshirt=tee hoodie=hoody short trouser=pant sock
        backpack=rucksack shampoo conditioner chair=stuhl table=tisch desk
        book=novel=buch=roman
    """),
    "wearer": _spellings("""
        men=man=male=herren=homme=hombre=uomo women=woman=ladie=female=damen=femme=mujer=donna kid=kinder=enfant
        boy girl
    """),
    "binding": _spellings("paperback=softcover=taschenbuch=broche=pb hardcover=hardback=gebunden=hb ebook audiobook"),
    "medium": _spellings("dvd bluray vinyl cd"),
    "connection": _spellings("wired=corded=kabelgebunden wireless=cordless=kabellos=akku=inalambrico"),
    "processor": _spellings("intel amd"),
    "grind": _spellings("bean=bohnen=grain ground=gemahlen=moulu"),
    "supply": _spellings("body=bare=solo kit"),
    "resolution": _spellings("fhd=1080p qhd=wqhd=1440p uhd=4k=2160p"),
    "plug": _spellings("usbc lightning"),
}

# A name that has one of these is another product than a name that has not.
VARIANTS = _spellings("""
    pro max plus mini ultra lite air se fe xl xxl xs xr ti xt xtx super slim nano neo fold flip edge note oled tab
    cellular=lte deluxe elite signature turbo junior=jr digital absolute extra evo gtx=goretex
    zero diet light decaf=decaffeinated=entkoffeiniert unsweetened unsalted sensitive illustrated
    cherry=kirsch vanilla=vanille lemon=zitrone lime mint caramel strawberry=erdbeere raspberry
""")

# So does one of these, even where both names have the same part number.
OTHER_GOODS = _spellings("""
    refurbished=renewed=generaluberholt=reconditionne=reacondicionado used=gebraucht=preowned bundle
    case=cover=hulle=coque=funda protector=schutzfolie replacement=ersatz refill charger=ladegerat strap earpad
""")

# These describe or praise a product. Shops add, drop and translate them freely.
DESCRIPTIONS = frozenset(
    _spellings("""
    computer pc desktop portable ordinateur mobile cell display screen bildschirm mirrorless dslr gaming router tracker
    fitness ereader reader drive ssd hdd ram memory storage speicher card graphic grafikkarte processor prozessor cpu
    gpu chip core internal external interne externe solid state hard festplatte nvme pcie sata usb bluetooth wifi wlan
    gps smart led lcd ips hd hdr 4g 5g full retina touchscreen android ios dual sim unlocked noise cancelling canceling
    cancellation anc active true over on ear stereo waterproof rechargeable battery charging geforce nvidia cleaner
    stick robot machine multi pressure coffee kaffee cafe maker kaffeemaschine kaffeevollautomat automatic fully
    electric elektrische freestanding load capacity stainless steel edelstahl aluminium aluminum tool power brushless
    lithium li ion only running size gr grosse taille talla fit cotton unisex adult us eu colour color farbe
    bottle can jar tin box bag pack packet carton tub bar multipack flasche dose glas drink soft flavour flavor
    flavoured edition ed version model modell series serie generation gen mark volume vol band
    set toy building game original genuine official authentic premium high performance quality lightweight business
    whole compact
""")
)

# These start another part of a title, as a comma does.
BREAKS = frozenset(_spellings("with for by from incl inc including in at mit fur von avec pour con para"))

NOISE = frozenset(
    _spellings("""
    the a an and or of to und der die das de du la le et el buy shop online now new neu nouveau nuevo brand sale offer
    deal best cheap price lowest bestseller free fast shipping delivery stock uk kaufen gunstig bestellen acheter
    comprar angebot oferta promo discount clearance sealed boxed latest store warranty order today
""")
)

SYNONYMS = _spellings("""
    1=first 2=ii=two=second 3=iii=three=third 4=iv=four=fourth 5=five=fifth 6=vi=six=sixth 7=vii=seventh 8=viii=eighth
    9=ninth 10=tenth s=small m=medium=med l=large chocolate=choc=schokolade=chocolat milk=milch=lait organic=bio
""")
