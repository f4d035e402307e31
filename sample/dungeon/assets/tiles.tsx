<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.10" name="tiles" tilewidth="16" tileheight="16" tilecount="32" columns="8" objectalignment="center">
 <image source="tiles.png" width="128" height="64"/>
 <tile id="8" type="Wall"/>
 <tile id="9" type="Wall"/>
 <tile id="10" type="Wall"/>
 <tile id="11" type="Wall"/>
 <tile id="12" type="Wall"/>
 <tile id="17">
  <properties>
   <property name="prefab" type="file" value="prefabs/slime.ron"/>
  </properties>
 </tile>
 <tile id="18">
  <properties>
   <property name="prefab" type="file" value="prefabs/bat.ron"/>
  </properties>
 </tile>
 <tile id="19">
  <properties>
   <property name="prefab" type="file" value="prefabs/skeleton.ron"/>
  </properties>
 </tile>
 <tile id="20">
  <properties>
   <property name="prefab" type="file" value="prefabs/warlock.ron"/>
  </properties>
 </tile>
 <tile id="21">
  <properties>
   <property name="prefab" type="file" value="prefabs/slime_king.ron"/>
  </properties>
 </tile>
 <tile id="24">
  <properties>
   <property name="Item" value="Coin"/>
  </properties>
 </tile>
 <tile id="25">
  <properties>
   <property name="Item" value="Potion"/>
  </properties>
 </tile>
 <tile id="26">
  <properties>
   <property name="Item" value="Key"/>
  </properties>
 </tile>
 <tile id="28">
  <properties>
   <property name="prefab" type="file" value="prefabs/crate.ron"/>
  </properties>
 </tile>
 <tile id="29">
  <properties>
   <property name="prefab" type="file" value="prefabs/gate.ron"/>
  </properties>
 </tile>
 <tile id="30">
  <properties>
   <property name="prefab" type="file" value="prefabs/torch.ron"/>
  </properties>
 </tile>
 <tile id="31">
  <properties>
   <property name="prefab" type="file" value="prefabs/stairs.ron"/>
  </properties>
 </tile>
</tileset>
